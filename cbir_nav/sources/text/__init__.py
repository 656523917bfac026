"""Tables, YAML and JSON as people save them, and the values in them."""
