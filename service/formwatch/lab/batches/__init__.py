"""The batches of the lab's page: measuring, corrections, dirt models and certificates."""
