// Lists and calls the tools with an official TypeScript SDK: typescript_client.mjs SDK COMMAND
const [sdk, command] = process.argv.slice(2);
const modules = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}[sdk];
const [{ Client }, { StdioClientTransport }] = await Promise.all(modules.map((m) => import(m)));

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StdioClientTransport({ command, env: process.env }));
const { tools } = await client.listTools();
const search = await client.callTool({ name: "frugal__search", arguments: { query: "tides" } });
const extract = await client.callTool({ name: "frugal__extract", arguments: { url: "a.org/x" } });
console.log(JSON.stringify({ tools, search, extract }));
await client.close();
