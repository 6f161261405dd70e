"""From image files to scenes, and from scenes to arrays on a grid."""
