"""The peer: the simulated valley of 2019 mapped with rasterio and scikit-learn."""

import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from rasterio.features import rasterize
from sklearn.ensemble import RandomForestClassifier

inputs, out, per_plot = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
dates = []
for path in sorted((inputs / "imagery" / "fine").glob("*2019*.tif")):
    with rasterio.open(path) as file:
        values, profile = file.read(), file.profile
    bands = np.where((values[5] == 0) & (values[0] != profile["nodata"]), values[:5].astype(np.float32), np.nan)
    with np.errstate(all="ignore"):
        indices = [(bands[3] - bands[other]) / (bands[3] + bands[other]) for other in (2, 4)]
    dates.append(np.concatenate([bands, indices]))
# The median of a season's two dates is their mean, which NumPy finds far sooner.
seasons = [np.nanmean(dates[first : first + 2], axis=0) for first in (0, 2, 4)]
features = np.concatenate(seasons).reshape(21, -1).T
del dates, seasons

plots = gpd.read_file(inputs / "labels.gpkg").query("year == 2019")
codes = np.unique(plots["class"], return_inverse=True)[1] + 1
labels = rasterize(zip(plots.geometry, codes, strict=True), values.shape[1:], transform=profile["transform"]).ravel()
chosen = np.random.default_rng(0).choice(np.flatnonzero(labels), int(per_plot) * len(plots), replace=False)
forest = RandomForestClassifier(500, n_jobs=-1, random_state=0).fit(features[chosen], labels[chosen])
classes = np.concatenate([forest.predict(block) for block in np.array_split(features, len(features) // 100_000 + 1)])
with rasterio.open(out, "w", **profile | {"count": 1, "dtype": "uint8", "nodata": 0}) as file:
    file.write(classes.reshape(values.shape[1:]).astype(np.uint8), 1)
