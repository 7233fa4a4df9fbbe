"""The lab's routes, and the worker processes behind them."""
