"""Files for people and other programs, in the study's `out/` folder."""
