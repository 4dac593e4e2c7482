import pytest

from foldwise.plan.unruly_source import signs_in


@pytest.mark.parametrize(
    ("source", "signs"),
    [
        ("def fit(X, y):\n y -= y.mean()", ["writes_into_arguments"]),
        ("def fit(X):\n rows = np.asarray(X).T\n rows[0] = 1", ["writes_into_arguments"]),
        ("def fit(X):\n for i, row in enumerate(X):\n  row -= 1", ["writes_into_arguments"]),
        ("def fit(X):\n X = np.atleast_2d(X)\n X -= 1", ["writes_into_arguments"]),
        ("def fit(X):\n X.fillna(0, inplace=True)", ["writes_into_arguments"]),
        ("def fit(X):\n np.random.shuffle(X)", ["writes_into_arguments"]),
        ("def fit(X):\n np.exp(X, out=X)", ["writes_into_arguments"]),
        ("def fit(X):\n X = X.copy()\n X -= 1", []),
        ("def fit(self, X):\n self.count += 1\n self.seen[0] = X", []),
        ("class M:\n def __init__(self, random_state=42): ...", ["has_default_seed"]),
        ("class M:\n def __init__(self, *, seed=None): ...", ["has_default_seed"]),
        ("class M:\n def __init__(self, random_state=None): ...", []),
        ("import numba\ndef draw():\n return np.random.rand()", ["draws_in_numba"]),
        ("weights = np.load('w.npy', mmap_mode='r')", ["reads_unseen_files"]),
        ("# memmap, numba, random.rand", []),
        ("class M:\n def fit(self, X, y, **options): ...", ["may_swallow_weights"]),
        ("class M:\n def fit(self, X, y, sample_weight=None, **options): ...", []),
    ],
)
def test_signs_of_code_that_earlier_releases_scored_wrongly(tmp_path, source, signs):
    (tmp_path / "module.py").write_text(source)
    assert [sign.name.lower() for sign in signs_in(str(tmp_path / "module.py"))] == signs
