"""One module for each public function, and the objects that they return."""
