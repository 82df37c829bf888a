from kohonet.models.estimator import all_or_nothing as all_or_nothing
