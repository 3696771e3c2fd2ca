"""The experiments of Wang's thesis (2017, chapter IV), and a verdict on each of its claims."""
