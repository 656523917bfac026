"""Picture files: finding them, their tags and their lenses."""
