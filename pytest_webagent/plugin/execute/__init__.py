"""Running a test: the objects behind the fixtures, and the report of its episodes."""
