"""The circuit form, its neurons, and interventions. It holds no model's science."""
