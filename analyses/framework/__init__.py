"""What the analyses share: levels, claims, estimates, panels and the scorecard."""
