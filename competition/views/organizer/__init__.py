"""The pages that only a competition's organizers can reach. Anyone else gets a 404."""
