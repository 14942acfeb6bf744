from collections import defaultdict
from statistics import mean

import torch
from support import rows

from mpd_core.metrics import photo_is_right
from pipelines.tables import CORNERS


def product_accuracy(workspace, truth):
    main = defaultdict(list)
    for box in rows("boxes", workspace):
        if box["is_main"]:
            main[box["product_id"], box["position"]].append([box[corner] for corner in CORNERS])
    return mean(
        all(
            photo_is_right(torch.tensor(main[product, position]), torch.tensor([box] if box else []))
            for position, box in enumerate(gallery)
        )
        for product, gallery in truth.items()
    )
