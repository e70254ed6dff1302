"""Steps of whole models, with `declops.torch.enable()` and without."""
