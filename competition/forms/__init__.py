"""The site's forms, one module per subject."""
