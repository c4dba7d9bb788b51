"""One function for each thing that a person does. Pages, the API and commands all call these."""
