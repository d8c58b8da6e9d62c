import { parseSync, Visitor, type Argument } from 'oxc-parser';

export interface Import {
  line: number;
  /** Undefined when it is computed at run time. */
  specifier: string | undefined;
}

/** Every mention of another module in this source, those that only bring in types included. */
export function findImports(file: string, source: string): Import[] {
  const { program, errors } = parseSync(file, source);
  if (errors[0]) throw new Error(`${file} does not parse: ${errors[0].message}`);

  const imports: Import[] = [];
  function note(node: Argument | null | undefined): void {
    if (!node) return;
    imports.push({
      line: source.slice(0, node.start).split('\n').length,
      specifier: node.type === 'Literal' && typeof node.value === 'string' ? node.value : undefined,
    });
  }

  new Visitor({
    ImportDeclaration: (node) => note(node.source),
    ImportExpression: (node) => note(node.source),
    ExportAllDeclaration: (node) => note(node.source),
    ExportNamedDeclaration: (node) => note(node.source),
    TSImportType: (node) => note(node.source),
    TSExternalModuleReference: (node) => note(node.expression),
    CallExpression({ callee, arguments: [first] }) {
      if (callee.type === 'Identifier' && callee.name === 'require') note(first);
    },
  }).visit(program);
  return imports;
}
