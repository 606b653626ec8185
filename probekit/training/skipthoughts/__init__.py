"""Making model folders of skip-thoughts: by training on running text, or from released files."""
