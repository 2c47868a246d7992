"""What tools/nightly runs, how it judges the results, and its reports."""
