"""Cuts an image into objects, one tile at a time and without seams.

Every rule here has a bounded reach and breaks ties by position. So when a tile is read with `margin` cells around it,
the segments whose seed lies in the tile are, cell for cell, those of the whole image. Ground beyond the array counts
as NaN, so a margin may be cut short at the image's edge.
"""

from releve.udfs.delineation.crowns import Crowns
from releve.udfs.delineation.segments import Segments
from releve.udfs.delineation.superpixels import Superpixels

__all__ = ["Crowns", "Segments", "Superpixels"]
