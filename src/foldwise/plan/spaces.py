"""What can be told about the space of a search without drawing from it."""

from foldwise.config.schema import Distribution, Options, Range, Space
from foldwise.plan.model import Search
from foldwise.plan.values import storable

# Up to this share of a space of lists, scikit-learn draws by one method, and above it by another.
FEW_DRAWS = 0.01


def _as_range(distribution: Distribution) -> Range | None:
    """The range that stands for the same distribution, if there is one.

    Not for `uniform`: it often starts at a 0 that is never drawn, and the check tries a range's ends.
    """
    name = distribution.class_path.removeprefix("scipy.stats.")
    params = distribution.params
    if name in ("loguniform", "reciprocal") and params.keys() == {"a", "b"}:
        written = {"log": (params["a"], params["b"])}
    elif name == "randint" and params.keys() == {"low", "high"} and isinstance(params["high"], int):
        written = {"int": (params["low"], params["high"] - 1)}
    else:
        return None
    try:
        return Range.model_validate(written)
    except ValueError:  # a single number, or ends that the check will refuse
        return None


def _resolved(options: Options) -> Options:
    if isinstance(options, Distribution):
        return _as_range(options) or options
    return options if isinstance(options, Range) else storable(options)


def resolved_space(written: Space) -> dict[str, Options]:
    """A config's space in the form that keys are made of."""
    return {name: _resolved(options) for name, options in written.items()}


def draws_anew(old: Search, new: Search) -> bool:
    """Whether the new budget gives candidates that are unrelated to the earlier ones."""
    is_one_space_of_lists = old.listed and new.listed and len(new.spaces) == 1
    if not is_one_space_of_lists or old.space != new.space:
        return False
    smaller, larger = sorted([old.size, new.size])
    combinations = new.combinations
    return larger < combinations and smaller / combinations <= FEW_DRAWS < larger / combinations
