<?xml version="1.0" encoding="UTF-8"?>
<!-- Drive to one pose, for a robot that sees only what is ahead of it.
     It never clears a costmap and never backs up. After a failure it waits and tries again, for
     about half a minute in all, and turns on the spot if it is the pose that is missing. -->
<root BTCPP_format="4" main_tree_to_execute="MainTree">
  <BehaviorTree ID="MainTree">
    <RecoveryNode number_of_retries="9" name="WaitAndResume">
      <PipelineSequence name="PlanAndFollow">
        <RateController hz="1.0">
          <ComputePathToPose goal="{goal}" path="{path}" planner_id="GridBased" error_code_id="{compute_path_error_code}"/>
        </RateController>
        <FollowPath path="{path}" controller_id="FollowPath" error_code_id="{follow_path_error_code}"/>
      </PipelineSequence>
      <ReactiveFallback name="UnlessTheGoalChanges">
        <GoalUpdated/>
        <RoundRobin name="Patience">
          <Wait wait_duration="1.0"/>
          <Wait wait_duration="3.0"/>
          <Fallback name="FindThePose">
            <Sequence>
              <!-- 102 and 202 are the controller's and the planner's TF_ERROR. -->
              <Fallback>
                <AreErrorCodesPresent error_code="{follow_path_error_code}" error_codes_to_check="102"/>
                <AreErrorCodesPresent error_code="{compute_path_error_code}" error_codes_to_check="202"/>
              </Fallback>
              <Spin spin_dist="6.28" time_allowance="20.0" error_code_id="{spin_error_code}"/>
            </Sequence>
            <Wait wait_duration="4.0"/>
          </Fallback>
        </RoundRobin>
      </ReactiveFallback>
    </RecoveryNode>
  </BehaviorTree>
</root>
