"""Small SVG charts. They carry their own colours and fonts, so that they also show outside the report."""
