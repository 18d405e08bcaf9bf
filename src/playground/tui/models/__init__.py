"""The dialogs for choosing a model, its settings, and the starter model's download."""
