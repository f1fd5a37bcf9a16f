"""The rules by which a profile or an override inherits from its base settings."""

import re
from pathlib import Path
from typing import Any

NBEST_KEYS = {"valid_lists", "test_lists"}
FILE_KEYS = {"source", "target", "table", "files"}
RECIPE_KEYS = {"learning_rate", "dropout", "weight_decay", "batch_by_length"}
RECIPE_KEYS |= {"adam_rate_ratio", "max_timescale"}

Tree = dict[str, Any]  # nested settings, before validation


def update_input(tree: Tree, key: str, value: Any) -> bool:
    """Set one option of an existing input in `tree`, in place, and keep its other options.

    Args:
        tree: The base settings.
        key: A dotted key, such as `corpus.train.header`.
        value: Its new value.

    Returns:
        Whether `tree` was updated. It is not if `key` is no option of an existing input, or if it
        replaces a download, which makes a new input.
    """
    if not re.fullmatch(r"(corpus\.(train|valid|test)|characters\.languages\.\w+)\.\w+", key):
        return False
    *sections, name, option = key.split(".")
    for section in sections:
        tree = tree[section] if isinstance(tree.get(section), dict) else {}
    options = {"table": tree[name]} if isinstance(tree.get(name), Path) else tree.get(name)
    if not isinstance(options, dict) or (
        option in FILE_KEYS and not _is_local(options.get(option))
    ):
        return False
    tree[name] = options | {option: value}
    return True


def extend_tree(base: Tree, changes: Tree) -> Tree:
    """Merge `changes` into a copy of `base`, without the base settings that they invalidate."""
    # New training files are a new corpus, which must not inherit a title, test set or n-best lists.
    if isinstance(corpus := changes.get("corpus"), dict) and "train" in corpus:
        smt = {
            key: value for key, value in (base.get("smt") or {}).items() if key not in NBEST_KEYS
        }
        base = base | {"corpus": {}, "smt": smt}
    # Two or more languages replace the set of languages. A single one updates that language.
    if isinstance(characters := changes.get("characters"), dict) and base.get("characters"):
        languages = characters.get("languages")
        if isinstance(languages, dict):
            # Files that replace other files inherit neither title nor format.
            inherited = {
                code: text
                for code, text in base["characters"].get("languages", {}).items()
                if (code in languages or len(languages) == 1)
                and not (_has_files(text) and _has_files(languages.get(code)))
            }
            base = base | {"characters": base["characters"] | {"languages": inherited}}
    # Hyperparameters are specific to a recipe, so a new recipe resets them to its defaults.
    has_new_recipe, group = _changes_recipe(base, changes), base.get("attention_group")
    if group and (has_new_recipe or _changes_recipe(group, changes.get("attention_group"))):
        base = base | {"attention_group": _drop_recipe_keys(group)}
    return merge_trees(_drop_recipe_keys(base) if has_new_recipe else base, changes)


def complete_attention_group(tree: Tree) -> Tree:
    """Give `attention_group` the values of `model` and `training` that it does not set."""
    if not isinstance(group := tree.get("attention_group", {}), dict):
        return tree  # validation reports it
    inherited: Tree = {key: tree[key] for key in ("model", "training") if key in tree}
    return tree | {"attention_group": extend_tree(inherited, group)}


def merge_trees(base: Tree, changes: Tree) -> Tree:
    """Merge `changes` recursively into a copy of `base`."""
    merged = dict(base)
    for key, value in changes.items():
        is_nested = isinstance(base.get(key), dict) and isinstance(value, dict)
        # A new table or download inherits nothing from the previous one, such as its hash.
        if is_nested and not value.keys() & {"table", "name"}:
            value = merge_trees(base[key], value)
        merged[key] = value
    return merged


def _get_training(tree: Any) -> Tree:
    training = tree.get("training") if isinstance(tree, dict) else None
    return training if isinstance(training, dict) else {}


def _changes_recipe(base: Any, changes: Any) -> bool:
    old_recipe = _get_training(base).get("recipe", "tuned")
    return _get_training(changes).get("recipe", old_recipe) != old_recipe


def _drop_recipe_keys(tree: Any) -> Any:
    if not (training := _get_training(tree)):
        return tree
    return tree | {"training": {key: training[key] for key in training.keys() - RECIPE_KEYS}}


def _is_local(files: Any) -> bool:
    return all(map(_is_local, files)) if isinstance(files, list) else isinstance(files, Path | str)


def _has_files(text: Any) -> bool:
    return isinstance(text, dict) and "files" in text
