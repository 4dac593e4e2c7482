"""Edits to our own estimators that changed no result, and so must refit no cell.

tests/plan/test_same_results.py fails after any edit to an estimator's code. If its results are the same to
the last bit, put the module's new digest here. If they are not, take its line out and record the new keys.
"""

from foldwise.store.inputs import source_digest

# A module's digest today, and the one that cell keys hold.
_DIGEST_IN_KEYS = {
    "5f8b425ee1e86eb17da1fcb8": "3d3284cc8891d69332196f0f",  # annealed.py
    "6d28ab1fab8027c0ad4d8e60": "e7261b952b7fa8120fc3cff7",  # clustering.py
    "db54b57db1866c3b38ab5f9f": "f45e576fd869a9791ee9b826",  # columns.py
    "7d78f253f589472a99416971": "a5bbc33dab5f7ab6c93f5bc5",  # cws.py
    "41ceb597167d83dc8a85da06": "01dc0bfe1f78b85858a5a1d5",  # cws_plus.py
    "14c237fc1da082066ad41313": "88beb11f6780cc1bbffe8b52",  # kmeans/classifier.py
    "b371999174c57758bb1156bf": "82bf1fc99a5d1f031ae42f2e",  # kmeans/kernel.py
    "54e25b8a992c5fb9ed80b447": "4b1fb193ff41a92840854da7",  # kmeans/simd.py
    "4f632799c96dd86c05436208": "e59dc709fd50ae9c71fa025a",  # kmeans/sweep.py
    "af672a1a473beeea1e1e7624": "694b7e362d8d78f003cf77d8",  # labels.py
    "9242636fb89fb4cb84a7f945": "69993223400c39c8fc0616ab",  # modl/encoder.py
    "37286ad99b5be2f84ea56e64": "deea66ac389d9b35b9be3735",  # modl/groups.py
    "ec1db2f14b06f16e6579fb92": "30c4b2552d5c11131f2e651a",  # modl/intervals.py
    "421f2769ee532cf511427162": "f17b8b8e90290af59d8f7c16",  # sridhcr.py
    "3631affb76722535751d7e64": "18814cd3960608838e9758c3",  # unsupervised.py
}


def module_digest(source: bytes) -> str:
    """The digest that stands for a module's source in the keys of cells and trials."""
    today = source_digest(source)
    return _DIGEST_IN_KEYS.get(today, today)
