"""What the planning circuit's cells encode, and what interventions on them do."""
