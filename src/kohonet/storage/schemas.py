"""What a model file holds of each class. A file can ask for no other class, and holds no other attribute.

These are the schemas of the newest format version. To change one, add a step to `upgrades.py`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kohonet.storage.manifest import Record

ABSENT = "absent"
_KINDS = {"ndarray": "array", "NoneType": "None"}


class ClassSchema(NamedTuple):
    module: str  # imported when a file needs it
    parameters: str  # of its constructor, between spaces
    state: Mapping[str, str] = {}  # what an estimator has learned, and the kinds of value that each may be

    def check(self, record: Record) -> None:
        """Raise ValueError unless a record follows this schema. A parameter that it lacks takes its default."""
        unknown = (record.parameters.keys() - self.parameters.split()) | (record.state.keys() - self.state.keys())
        if unknown:
            raise ValueError(f"{record.name} has unknown attributes: {', '.join(sorted(unknown))}")
        for name, kinds in self.state.items():
            found = _kind(record.state[name]) if name in record.state else ABSENT
            if found not in kinds.split(" | "):
                raise ValueError(f"{record.name}'s {name} must be {kinds}, and is {found}")


def _kind(value: Any) -> str:
    return _KINDS.get(type(value).__name__, type(value).__name__)


def _arrays(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "array")


_NUMBER = "float | int"
_INPUT = {"n_features_in_": "int", "feature_names_in_": f"array | {ABSENT}"}
_CODEBOOK = _INPUT | _arrays("prototypes_ learning_curve_") | {"lattice_": "Lattice", "progress_": "Progress | None"}
_LABELLED = _INPUT | _arrays("prototypes_ classes_ projection_ _owners _class_sizes")
_COUNTER = _INPUT | {"som_": "SOM", "factors_": "array", "output_layer_": "OutputLayer"}
_RADIAL = _INPUT | _arrays("centers_ widths_ factors_ coef_ intercept_") | {"ridge_": _NUMBER}
_STEPS = {"n_steps_": "int", "_planned_steps": "int"}

# `device` and `checkpoint` are never stored: they say where a fit ran, and need not exist where it is loaded.
_TRAINING = "learning_rate epochs steps_per_epoch subsample"
_MAP = f"topology periodic algorithm neighborhood sigma {_TRAINING} init metric shuffle n_jobs"
_COUNTER_PARAMETERS = f"shape smoothing target_weight unlabelled scale {_MAP} random_state"
_RADIAL_PARAMETERS = "n_units algorithm centers width ridge refine scale n_jobs random_state"

SCHEMAS = {
    "SOM": ClassSchema("models.som", f"shape {_MAP} random_state verbose", _CODEBOOK | {"sigmas_": "array"}),
    "TableMap": ClassSchema(
        "models.table_map",
        "shape n_clusters supplementary ignore scale weights random_state target categorical numeric decimal "
        f"date_order outlier_share {_MAP} verbose",
        _INPUT
        | {
            "schema_": "Schema",
            "encoder_": "Encoder",
            "som_": "SOM",
            "unit_clusters_": "array",
            "quality_": "MapQuality",
            "structure_": "ClusterStructure",
            "outlier_limit_": "OutlierLimit",
            "target_": "Target | None",
            "fcs_options_": "dict",
            "_library": "str",
            "_shareable_profiles": "dict",
        },
    ),
    "VectorQuantizer": ClassSchema(
        "models.quantizer",
        f"n_units algorithm conscience prune init {_TRAINING} metric shuffle n_jobs random_state verbose",
        _CODEBOOK | {"wins_": "array"},
    ),
    "KohonenAgent": ClassSchema(
        "models.agent",
        "n_actions learning_rate init summarize conscience random_state",
        {"prototypes_": "array", "progress_": "Progress"},
    ),
    "LVQ": ClassSchema(
        "models.lvq",
        "rule prototypes_per_class learning_rate epochs steps_per_epoch window epsilon scale init shuffle n_jobs "
        "random_state",
        _LABELLED | _STEPS | {"rule_": "str", "_own_rates": "array", "_seed": "int"},
    ),
    "GLVQ": ClassSchema(
        "models.glvq",
        "prototypes_per_class relevance n_components activation steepness max_iter tol scale init n_jobs random_state",
        _LABELLED | {"feature_relevances_": "array", "n_iter_": "int"},
    ),
    "SOMClassifier": ClassSchema("models.counterpropagation", _COUNTER_PARAMETERS, _COUNTER | {"classes_": "array"}),
    "SOMRegressor": ClassSchema("models.counterpropagation", _COUNTER_PARAMETERS, _COUNTER | {"_flat_target": "bool"}),
    "RBFClassifier": ClassSchema(
        "models.rbf", _RADIAL_PARAMETERS, _RADIAL | {"classes_": "array", "_sharpness": _NUMBER}
    ),
    "RBFRegressor": ClassSchema("models.rbf", _RADIAL_PARAMETERS, _RADIAL | {"_flat_target": "bool"}),
    "Hebbian": ClassSchema(
        "models.hebbian",
        "n_components rule forgetting activation learning_rate center epochs steps_per_epoch init shuffle random_state",
        _INPUT | _STEPS | _arrays("components_ mean_ _energies") | {"_unit": _NUMBER, "_first_size": _NUMBER},
    ),
    "RecurrentNetwork": ClassSchema(
        "models.recurrent",
        "n_units architecture learning_rate epochs teacher_forcing context_decay init random_state",
        _INPUT | _STEPS | {"_state": "RecurrentState", "_flat_target": "bool"},
    ),
    # The parts of estimators. Each is rebuilt by its constructor alone.
    "Lattice": ClassSchema("lattice", "shape topology periodic"),
    "Constant": ClassSchema("schedules", "value"),
    "Linear": ClassSchema("schedules", "start end"),
    "Exponential": ClassSchema("schedules", "start end"),
    "PowerLaw": ClassSchema("schedules", "start alpha scale end"),
    "PerEpoch": ClassSchema("schedules", "values"),
    "Sleep": ClassSchema("training.conscience", "wins steps"),
    "Potential": ClassSchema("training.conscience", "minimum"),
    "Frequency": ClassSchema("training.conscience", "power"),
    "DeSieno": ClassSchema("training.conscience", "pace bias"),
    "Progress": ClassSchema("training.learner", "step n_steps seed wins credit head_start"),
    "OutputLayer": ClassSchema("training.output_layer", "values overall"),
    "RecurrentState": ClassSchema(
        "training.recurrent",
        "architecture n_units context_decay self_tuning weights context sensitivities moments input_range target_range",
    ),
    "Column": ClassSchema("tables.columns", "name kind role categories whole decimal signs unit date_order"),
    "Schema": ClassSchema("tables.schema", "columns decimal date_order"),
    "Encoder": ClassSchema("tables.encoding", "columns cofactors centers factors dtype"),
    "OutlierLimit": ClassSchema("analysis.outliers", "share distance upper_quartile anchors"),
    "Target": ClassSchema("analysis.target", "column layer score baseline"),
    "MapQuality": ClassSchema("analysis.verdict", "n_rows n_units variance_explained topographic_error empty_share"),
    "ClusterStructure": ClassSchema("analysis.verdict", "n_clusters n_groups overlapping stability cluster_stability"),
}
