"""The estimators and the model."""
