"""What a back end knows about a kernel's source: types, variables, scopes and sites."""
