// The official MCP client. It knows nothing of rooms, or that these tools run in a browser.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

export async function visit(url: URL, headers: Record<string, string>): Promise<void> {
  const client = new Client({ name: "example", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  try {
    const { tools } = await client.listTools();
    console.error(`An MCP client sees ${tools.map(({ name }) => name).join(", ")}.`);
    for (const [name, input] of [
      ["todos_finish", { id: 1 }],
      ["todos_add", { text: "Connect an MCP client of your own" }],
      ["todos_list", {}],
    ] as const) {
      const { content } = await client.callTool({ name, arguments: input });
      console.error(
        `${name} ${JSON.stringify(input)} gives ${content[0]?.type === "text" ? content[0].text : "no text"}`,
      );
    }
  } finally {
    await client.close();
  }
}
