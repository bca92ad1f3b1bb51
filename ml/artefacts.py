"""The variables that clusters must not follow. Apart, so that a report need not load scipy."""

ARTEFACTS = ("fold", "provider")
