"""Learning dirt types: descriptors, feature selection, classifiers and their evaluation."""
