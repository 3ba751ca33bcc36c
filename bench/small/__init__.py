"""Small dense algebra: Faber, built and exported, beside fixed-size Eigen and LIBXSMM."""
