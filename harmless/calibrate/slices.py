"""Cutting a study's items by a field."""

from annotate.rubric import fold
from db.errors import UserError
from db.wording import _
from harmless.calibrate.snapshot import Snapshot, masks_by_value
from harmless.stats.arrays import Bools

BY_TAG = "tag"
MAX_SLICES = 500


def slices_of(data: Snapshot, field: str) -> dict[str, Bools]:
    """The items with each value. By tag, those on which anyone used it, so these overlap."""
    if fold(field) == BY_TAG:
        tagged = {key: data.tagged(key) > 0 for key in data.study.rubric.tag_keys}
        return {key: items for key, items in tagged.items() if items.any()}
    values = data.values_of(field)
    if (count := len(set(values))) > MAX_SLICES:
        raise UserError(
            _(
                "“{field}” has {count} different values. Slice by a field with at most {limit}.",
                field=field,
                count=f"{count:,}",
                limit=MAX_SLICES,
            )
        )
    return masks_by_value(values)
