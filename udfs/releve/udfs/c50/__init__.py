"""A booster that follows the description of C5.0: growth by gain ratio, pruning and reweighting."""
