"""The data behind the views of a page that a reader explores. Scripts only choose and draw."""
