import { type ComponentType, useEffect, useState } from "react";
import { Loading } from "../ui/states.tsx";

/** A component whose code is fetched when it is first shown. React's own `lazy` would hold it back for 300 ms. */
export function lazy<Props extends object>(load: () => Promise<{ default: ComponentType<Props> }>) {
  let loaded: { default: ComponentType<Props> } | undefined;
  return function Lazy(props: Props) {
    const [module, setModule] = useState(loaded);
    useEffect(() => {
      // What an update throws goes to the nearest error boundary.
      const fail = (error: unknown) =>
        setModule(() => {
          throw error;
        });
      load().then((fetched) => {
        loaded = fetched;
        setModule(fetched);
      }, fail);
    }, []);
    return module ? <module.default {...props} /> : <Loading />;
  };
}
