"""The stages of Jachowski and Ranganath, for comparison with the automatic method."""
