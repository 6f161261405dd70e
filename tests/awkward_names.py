"""Names for the small study's classes that a page, a style or a spreadsheet could take for code."""

NAMES = {"beech": "<b>oak</b>", "heath": "=1+1", "water": '</script><img src=x> "it\'s" & {x}'}
