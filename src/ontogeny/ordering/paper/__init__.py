"""The stages of Dsilva et al. (2015), for comparison with the automatic method."""
