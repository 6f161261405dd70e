"""Sizes past which a study is refused. Each lies well above what real studies bring."""

MAX_BANDS = 2_000  # of one scene
MAX_SCENES = 20_000  # of one sensor
MAX_CLASSES = 250  # a class map is a byte raster, with codes to spare for the other statuses
MAX_GRID_CELLS = 20_000_000_000  # of one map
MAX_FEATURES = 5_000  # of one experiment
MAX_SUBSETS = 5_000  # of one search for the best features
MAX_LABELS = 5_000_000
MAX_MAPPING_UNIT_CELLS = 2_500  # a tile is scored with a margin that grows with this
