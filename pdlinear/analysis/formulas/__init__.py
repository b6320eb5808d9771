"""From curves to closed forms, a regression formula and an equation."""
