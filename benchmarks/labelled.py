"""Labelled data for judging clusters."""

# Named before the method's first run on them, and never used to tune it.
HELD_OUT = {
    "breast cancer": "scikit-learn's load_breast_cancer, z-scored",
    "penguins": "the four measurements of the Palmer penguins, z-scored, by species",
    "circles": "make_circles(1500, factor=0.5, noise=0.05, random_state=170)",
    "varied blobs": "make_blobs(1500, cluster_std=[1.0, 2.5, 0.5], random_state=170)",
    "twenty blobs": "make_blobs of 20 sizes from 100 to 5,000 in 12 columns, cluster_std=2, random_state=170; 10% gaps",
}
