import { Option } from 'commander';

export const shown = () =>
  new Option('--shown <digest>', 'do not ask, and do just what the preview with this digest showed');

export const dryRun = () => new Option('--dry-run', 'only show what it would do').conflicts('shown');
