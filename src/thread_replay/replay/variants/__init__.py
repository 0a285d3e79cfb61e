"""Variants of one model: `files` reads them, `planning` previews them, `running` applies them, `verdict` judges."""
