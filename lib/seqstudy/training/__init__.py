"""One trainer for every model: recipes, tasks, checkpoints and model directories."""
