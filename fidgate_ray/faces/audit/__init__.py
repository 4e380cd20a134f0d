"""Would early stopping have been safe? Answered from results that users already have."""
