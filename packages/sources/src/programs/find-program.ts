/** Gives a program's absolute path. It is asked each time that the program is needed, and may install it first. */
export type FindProgram = (name: 'git' | 'ssh' | 'helm' | 'kustomize' | 'sops') => Promise<string>;
