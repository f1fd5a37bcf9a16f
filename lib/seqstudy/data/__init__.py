"""From downloads and files to token ids and batches."""
