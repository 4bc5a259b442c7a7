"""Items that nobody will label."""

import numpy as np

from annotate.declining import items_declined_by_everyone
from harmless.calibrate.snapshot import Snapshot
from harmless.stats.arrays import Bools


def declined_by_everyone(data: Snapshot) -> Bools:
    with data.study.db.read() as session:
        item_ids = items_declined_by_everyone(session, data.study)
    declined = np.isin(data.item_ids, list(item_ids))
    declined[data.raters > 0] = False
    return declined
